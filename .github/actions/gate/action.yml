name: ragwhy
description: Run a RAG app before and after a pull request, gate it by the target branch's rules, and say why it failed.
inputs:
  baseline:
    description: A committed run, in place of running the merge base. On a pull request it is read from the target branch.
    default: ""
  head:
    description: A run made by an earlier step, in place of running the checkout. It needs `baseline`.
    default: ""
  golden:
    description: A golden set whose labels score both runs. On a pull request it is read from the target branch.
    default: ""
  working-directory:
    description: The project's folder in the workspace. Paths and the search for a config file start there.
    default: .
  extras:
    description: Extras of ragwhy to install, separated by commas, such as `ragas`.
    default: ""
  packages:
    description: Further pip requirements, separated by spaces, such as `pydantic-ai-slim[google]`.
    default: ""
  model:
    description: A Pydantic AI model for the agents. Pass its key in `env`.
    default: ""
  run:
    description: A command that writes a run to `{out}`, in place of the config's `run` or `target`.
    default: ""
  fix:
    description: Whether the model writes a patch, whose code is then run. By default the config says. Never for a fork.
    default: ""
  accept-label:
    description: A pull request with this label does not fail the job for a regression. Empty for no such label.
    default: "ragwhy: accept"
  publish-text:
    description: Whether rows' text may appear in the log, comment and artifact. `auto` allows it in private repositories.
    default: auto
  comment:
    description: Whether to keep a pull-request comment up to date.
    default: "true"
  name:
    description: Names the artifact, the cache and the comment. Give each use in one workflow its own.
    default: ragwhy
  token:
    description: Fetches the target branch and writes the comment.
    default: ${{ github.token }}
outputs:
  verdict:
    description: pass, fail, or error if the runs could not be compared.
    value: ${{ steps.gate.outputs.verdict }}
  accepted:
    description: true if the verdict is fail and the label accepted it, or else false.
    value: ${{ steps.gate.outputs.accepted }}
  cause:
    description: The kind of the strongest cause, if any.
    value: ${{ steps.gate.outputs.cause }}
runs:
  using: composite
  steps:
    - name: Look for Python 3.11 or later
      id: system
      shell: bash
      run: |
        if [ "$RUNNER_OS" = Windows ]; then python=python; else python=python3; fi
        if "$python" -I -c 'import sys; sys.exit(sys.version_info < (3, 11))'; then
          echo "python=$python" >> "$GITHUB_OUTPUT"
        fi
    - name: Get a Python for ragwhy alone
      id: own
      if: steps.system.outputs.python == ''
      uses: actions/setup-python@v7
      with:
        python-version: "3.13"
        update-environment: false # The app keeps the Python that the job chose.
    - name: Install ragwhy
      id: install
      shell: bash
      env:
        SYSTEM: ${{ steps.system.outputs.python || steps.own.outputs.python-path }}
        EXTRAS: ${{ inputs.extras }}
        PACKAGES: ${{ inputs.packages }}
      run: |
        if [ "$RUNNER_OS" = Windows ]; then bin=Scripts; else bin=bin; fi
        "$SYSTEM" -I -m venv "$RUNNER_TEMP/ragwhy-venv"
        python="$RUNNER_TEMP/ragwhy-venv/$bin/python"
        cd "$GITHUB_ACTION_PATH/../../.."
        set -f # PACKAGES is split into words, but its brackets must not be read as a file pattern.
        # shellcheck disable=SC2086
        "$python" -I -m pip install -q ".${EXTRAS:+[$EXTRAS]}" $PACKAGES
        echo "python=$python" >> "$GITHUB_OUTPUT"
    - name: Restore the cache
      if: inputs.head == ''
      uses: actions/cache/restore@v6
      continue-on-error: true # Only the gate decides the job.
      with:
        path: ${{ runner.temp }}/ragwhy-cache/${{ inputs.name }}
        # A cache cannot be rewritten, so each job saves a new one and restores the latest.
        key: ragwhy-gate-${{ inputs.name }}-${{ github.run_id }}-${{ github.run_attempt }}
        restore-keys: ragwhy-gate-${{ inputs.name }}-
    - name: Gate and investigate
      id: gate
      shell: bash
      env: # The prefix keeps these from hiding the app's own variables, such as MODEL.
        GATE_CACHE: ${{ runner.temp }}/ragwhy-cache/${{ inputs.name }}
        GATE_PYTHON: ${{ steps.install.outputs.python }}
        GATE_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        GATE_BASELINE: ${{ inputs.baseline }}
        GATE_HEAD: ${{ inputs.head }}
        GATE_GOLDEN: ${{ inputs.golden }}
        GATE_MODEL: ${{ inputs.model }}
        GATE_RUN: ${{ inputs.run }}
        GATE_FIX: ${{ inputs.fix }}
        GATE_ACCEPT_LABEL: ${{ inputs.accept-label }}
        GATE_PUBLISH_TEXT: ${{ inputs.publish-text }}
        GATE_NAME: ${{ inputs.name }}
        GATE_TOKEN: ${{ inputs.token }}
      run: '"$GATE_PYTHON" -I "$GITHUB_ACTION_PATH/gate.py"'
    - name: Save the cache
      if: always() && inputs.head == ''
      uses: actions/cache/save@v6
      continue-on-error: true
      with:
        path: ${{ runner.temp }}/ragwhy-cache/${{ inputs.name }}
        key: ragwhy-gate-${{ inputs.name }}-${{ github.run_id }}-${{ github.run_attempt }}
    - name: Upload the reports, the trace and the fix
      uses: actions/upload-artifact@v7
      continue-on-error: true
      with:
        name: ${{ inputs.name }}
        path: ${{ steps.gate.outputs.folder }}
        overwrite: true
    - name: Comment
      if: inputs.comment == 'true'
      continue-on-error: true
      shell: bash
      env:
        GATE_PYTHON: ${{ steps.install.outputs.python }}
        GATE_FOLDER: ${{ steps.gate.outputs.folder }}
        GATE_RESULT: ${{ steps.gate.outputs.result }}
        GATE_NAME: ${{ inputs.name }}
        GATE_TOKEN: ${{ inputs.token }}
      run: '"$GATE_PYTHON" -I "$GITHUB_ACTION_PATH/comment.py"'
    - name: Fail unless the gate passed or the regression was accepted
      if: steps.gate.outputs.verdict != 'pass' && steps.gate.outputs.accepted != 'true'
      shell: bash
      run: exit 1
