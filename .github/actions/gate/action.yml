name: ragwhy
description: Gate a RAG run against the target branch's baseline, and say why it failed.
inputs:
  baseline:
    description: The baseline's path in the repository. On a pull request it is read from the target branch.
    required: true
  head:
    description: The run under test, made by an earlier step.
    required: true
  model:
    description: A Pydantic AI model for the agents. Pass its key in `env`.
    default: ""
  publish-text:
    description: Whether rows' text may appear in the log, comment and artifact. `auto` allows it in private repositories.
    default: auto
  comment:
    description: Whether to keep a pull-request comment up to date.
    default: "true"
  name:
    description: Names the artifact and the comment. Give each use in one workflow its own.
    default: ragwhy
  token:
    description: Fetches the target branch and writes the comment.
    default: ${{ github.token }}
outputs:
  verdict:
    description: pass, fail, or error if the runs could not be compared.
    value: ${{ steps.gate.outputs.verdict }}
  cause:
    description: The kind of the strongest cause, if any.
    value: ${{ steps.gate.outputs.cause }}
runs:
  using: composite
  steps:
    - name: Install ragwhy
      shell: bash
      run: |
        python3 -I -m venv "$RUNNER_TEMP/ragwhy-venv"
        "$RUNNER_TEMP/ragwhy-venv/bin/pip" install -q "$GITHUB_ACTION_PATH/../../.."
    - name: Gate and investigate
      id: gate
      shell: bash
      env:
        BASELINE: ${{ inputs.baseline }}
        HEAD: ${{ inputs.head }}
        MODEL: ${{ inputs.model }}
        PUBLISH_TEXT: ${{ inputs.publish-text }}
        NAME: ${{ inputs.name }}
        TOKEN: ${{ inputs.token }}
      run: '"$RUNNER_TEMP/ragwhy-venv/bin/python" -I "$GITHUB_ACTION_PATH/gate.py"'
    - name: Upload the runs, the trace and the page
      uses: actions/upload-artifact@v4
      with:
        name: ${{ inputs.name }}
        path: ${{ steps.gate.outputs.folder }}
        overwrite: true
    - name: Comment
      if: inputs.comment == 'true'
      shell: bash
      env:
        FOLDER: ${{ steps.gate.outputs.folder }}
        NAME: ${{ inputs.name }}
        TOKEN: ${{ inputs.token }}
      run: '"$RUNNER_TEMP/ragwhy-venv/bin/python" -I "$GITHUB_ACTION_PATH/comment.py"'
    - name: Fail unless the gate passed
      if: steps.gate.outputs.verdict != 'pass'
      shell: bash
      run: exit 1
