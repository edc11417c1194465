"""Points variables such as OPENAI_BASE_URL at the recorder, unless that could change which server gets the calls."""

import re
from collections.abc import Callable, Collection, Mapping
from urllib.parse import urlsplit

OPENAI, ANTHROPIC = "https://api.openai.com/v1", "https://api.anthropic.com"
# For each provider: its address variable, its usual address, and words which show that the app may use another address.
# If one of them occurs, the variable is left unset. For example, OpenAI's Azure client for Node reads OPENAI_BASE_URL,
# and would send its calls and its key to OpenAI.
_DEFAULTS = [
    ("OPENAI_BASE_URL", OPENAI, "openai_api_base|azure_?openai|langsmith_gateway|data_residency|x509_workload"),
    ("ANTHROPIC_BASE_URL", ANTHROPIC, "anthropic_(?:api_url|profile|config_dir)|langsmith_gateway"),
    ("GOOGLE_GEMINI_BASE_URL", "https://generativelanguage.googleapis.com", "langsmith_gateway"),
    ("OLLAMA_HOST", "http://127.0.0.1:11434", "ollama_host"),
    ("CO_API_URL", "https://api.cohere.com", "co_api_url"),
]
_NAMES = [name for name, _, _ in _DEFAULTS]
_NAMES += ["OPENAI_API_BASE", "AZURE_OPENAI_ENDPOINT", "ANTHROPIC_API_URL", "OLLAMA_BASE_URL"]
# Maps a variable prefix to signs of a feature that cannot work through the recorder: a client's own proxy, Gemini's
# uploads and live sessions (they alter the URL), and the Ollama server (it would listen on the recorder's address).
_UNSUPPORTED = {
    "OPENAI": "openai_proxy",
    "ANTHROPIC": "anthropic_proxy",
    "GOOGLE": r"files\.upload|upload_?to_?file_?search|live\.connect",
    "OLLAMA_HOST": r"ollama\W{1,4}(?:serve|pull|run|create)\b",
}
_NETWORK = re.compile(r"(?i)(?:https?|all|no)_proxy|ssl_cert_\w+|\w+_ca_(?:bundle|certs)")
_ASSIGNMENT = re.compile(r"""(?m)^(\s*(?:export +)?(\w+)[ \t]*=[ \t]*["']?)([\w:/.@%~+=\[\]-]+)(?=[\s"']|$)""")


class Routes:
    """`code` is the text of the app's code, settings and commands. `reroute` maps a provider's URL to the proxy's."""

    def __init__(
        self, environment: Mapping[str, str], in_dotenv: Collection[str], code: str, reroute: Callable[[str], str]
    ) -> None:
        self._environment, self._reroute, self._code = environment, reroute, code.lower()
        self._words = " ".join([*environment, *in_dotenv, code]).lower()
        self._proxies = [value for name, value in environment.items() if re.fullmatch("(?i)(https?|all)_proxy", name)]
        broken = tuple(start for start, sign in _UNSUPPORTED.items() if re.search(sign, self._words))
        # The recorder reads no network setting from a dotenv file, and cannot use a SOCKS proxy.
        cannot_relay = any(map(_NETWORK.fullmatch, in_dotenv)) or any(url.startswith("socks") for url in self._proxies)
        self._names = [] if cannot_relay else [name for name in _NAMES if not name.startswith(broken)]

    def variables(self) -> dict[str, str]:
        values = dict(self._environment)
        for name, default, elsewhere in _DEFAULTS:
            # An app may also build the name, from the prefix of a settings class or from the provider's name.
            start, _, end = name.lower().partition("_")
            built = any(part in self._code for part in (f'"{start}_"', f"'{start}_'", f"}}_{end}"))
            if not (built or name.lower() in self._words or re.search(elsewhere, self._words)):
                values[name] = default
                if default == OPENAI and "llama_index" in self._code:  # LlamaIndex reads only the older variable.
                    values["OPENAI_API_BASE"] = default
        changed = {name: self._reroute(url) for name, value in values.items() if (url := self._address(name, value))}
        for name in ("no_proxy", "NO_PROXY") if self._names and self._proxies else ():
            before = values.get(name) or values.get(name.swapcase())
            changed[name] = "*" if before == "*" else ",".join(filter(None, [before, "127.0.0.1"]))
        return changed

    def dotenv(self, text: str) -> str:
        """Rewrite the URLs in a dotenv file's text. Setting them in the environment would change their precedence."""

        def replace(line: re.Match[str]) -> str:
            return line[1] + self._reroute(url) if (url := self._address(line[2], line[3])) else line[0]

        return _ASSIGNMENT.sub(replace, text)

    def _address(self, name: str, value: str) -> str | None:
        """The provider's URL in this variable, or None if the variable must be left alone."""
        if name not in self._names:
            return None
        try:
            # Ollama's client accepts a bare host. If the app reads the variable itself, leave a bare host alone, since
            # the app would add a scheme or a port to the recorder's URL.
            if name == "OLLAMA_HOST" and value and "://" not in value and "ollama_host" not in self._code:
                bare = urlsplit(f"//{value}")
                host = bare.netloc if bare.hostname else f"127.0.0.1{bare.netloc}"
                value = f"http://{host}{'' if bare.port else ':11434'}{bare.path}"
            url = urlsplit(value)
            is_plain = url.scheme in ("http", "https") and url.hostname and url.port != 0
        except ValueError:
            return None
        return value if is_plain and not re.search(r"[?#\s]", value) else None
