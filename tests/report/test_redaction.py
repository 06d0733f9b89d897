"""No view of a report has a credential, and ordinary text is unchanged. All credentials are fictitious."""

import json
import pickle
from pathlib import Path

import pytest

from rlinspect import InputError, check, compare, explain
from rlinspect.report.redaction import redact_code, redact_text
from tests.support.envs import BaseEnv, import_source

SECRET = "Xq7Lm2Vb9Nw4Zk8Rt3Hy6Pd1"
PASSWORD = "swordfish"


def assert_omitted(report, secret):
    views = [str(report), report.to_html(), report.to_markdown(), json.dumps(report.to_dict())]
    assert not [view for view in (*views, repr(report.findings)) if secret[:8] in view or secret[-8:] in view]


@pytest.mark.parametrize(
    "template",
    [
        'self.api_key = "{}"',
        'PASSWORD: str = "{}"',
        "connect(host='db', passwd='{}')",
        'config = {{"client_secret": "{}"}}',
        'os.environ["BROKER_API_KEY"] = "{}"',
        'key = os.getenv("BROKER_API_KEY", "{}")',
        'requests.get(url, auth=("trader", "{}"))',
        'engine = create_engine("postgresql://trader:{}@db.invalid/prices")',
        'dsn = "host=db password={} dbname=prices"',
        'url = "https://prices.invalid/q?apikey={}&symbol=A"',
        'api_key = (\n    "{}"\n)',
        "connect()  # password: {}",
        'connect(os.environ.get("DB_PASSWORD") or "{}")',
        'run(["sim", "--password", "{}"])',
        'user, password = name, "{}"',
        'url = "https://trader@corp.invalid:{}@db.invalid"',
        'url = "https://prices.invalid/q?token={}"',
    ],
)
def test_named_credential_in_code_is_redacted(template):
    assert redact_code(template.format(PASSWORD)) == template.format("[REDACTED]")


@pytest.mark.parametrize(
    "template",
    [
        'Client("{}")',
        'post("https://hooks.invalid/services/{}")',
        'headers = {{"X-Custom": "Bearer {}"}}',
        "# old one: {}",
    ],
)
def test_random_token_in_code_is_redacted(template):
    assert redact_code(template.format(SECRET)) == template.format("[REDACTED]")


@pytest.mark.parametrize(
    "text",
    [
        "connect(password=password, api_key=self.api_key, token=os.environ['TOKEN'])",
        "self.secret = self.np_random.integers(100)",
        'self.token = "X" if player else "O"',
        'sorted(rows, key="distance_to_goal_2")',
        'headers = {"Authorization": f"Bearer {token}"}',
        'gym.make("BreakoutNoFrameskip-v4"), MultiDiscrete2DGridWorldEnvV3()',
        'load("runs/PPO_CartPole-v1_5a3c2_00000/checkpoint_000010.zip")',
        'url = "http://localhost:8080/users/a@b"',
        'url = f"redis://{host}:{port}"',
        "key == 'camera1_rgb_128x128' or name in ('BabyAI-GoToObjMazeS4R2-v0', '2s3z_vs_3s5z_map')",
        'api_key = os.environ["BROKER_API_KEY"]',
    ],
)
def test_ordinary_code_is_unchanged(text):
    assert redact_code(text) == text


@pytest.mark.parametrize(
    "text",
    [
        "KeyError: 'token'",
        "Missing key: 'mlp_extractor.policy_net.0.weight'",
        "first_pass=True in Conv2dBlock3x3Stride2",
        "Invalid token: expected a number",
        "actor_id=3f2a9c0b7d1e4f6a8b5c2d9e01000000 died",
        "cannot connect to tcp://127.0.0.1:5555.",
        "/nix/store/Xq7Lm2Vb9Nw4Zk8Rt3Hy6Pd1-python3/bin/python",
    ],
)
def test_ordinary_message_is_unchanged(text):
    assert redact_text(text) == text


@pytest.mark.parametrize(
    ("template", "secret"),
    [
        ("Invalid API key {}", "3f2a9c0b7d1e4f6a8b5c2d9e01aa77c4"),
        ("token '{}' has expired", "3f2a9c0b7d1e4f6a8b5c2d9e01aa77c4"),
        ("login failed with password '{}'", PASSWORD),
        ("bad DSN: password={} dbname=prices", "sw(ord;fish"),
    ],
)
def test_credential_in_message_is_redacted(template, secret):
    assert redact_text(template.format(secret)) == template.format("[REDACTED]")


@pytest.mark.parametrize("padding", [0, 260, 275])
def test_exception_message_is_redacted_before_truncation(padding):
    class UnauthorizedEnv(BaseEnv):
        def compute_reward(self, action):
            raise ConnectionError("." * padding + f" https://trader:{PASSWORD}@prices.invalid")

    assert_omitted(check(UnauthorizedEnv, steps=5), PASSWORD)


def test_value_of_secret_environment_variable_is_redacted(monkeypatch):
    monkeypatch.setenv("BROKER_PASSWORD", PASSWORD)
    assert redact_text(f"rejected {PASSWORD}") == "rejected [REDACTED]"


def test_input_error_is_redacted():
    def create_env():
        raise ConnectionError(f"redis://:{PASSWORD}@cache.invalid")

    with pytest.raises(InputError, match=r"redis://:\[REDACTED\]@cache"):
        check(create_env)


@pytest.mark.parametrize(
    "value",
    [
        {"password": PASSWORD},
        {"feed": f"https://a-rather-long-user-name:{PASSWORD}@a-long-host-name.prices.invalid/quotes/latest"},
        {"auth": ("trader", PASSWORD)},
        {"settings": {"api_key": PASSWORD.encode()}},
    ],
)
def test_value_is_redacted(value):
    assert_omitted(compare(value, BaseEnv.observation_space), PASSWORD)
    assert_omitted(compare(value, dict.fromkeys(value, (1, 2))), PASSWORD)


def test_log_is_redacted():
    report = explain(f"""Traceback (most recent call last):
  File "train.py", line 9, in <module>
    obs, reward, done, info = env.step(act(obs, api_key="{PASSWORD}"))
ValueError: too many values to unpack (expected 4)
""")
    assert report.findings[0].source.line == 9
    assert_omitted(report, PASSWORD)


FAULTY_ENV = f"""
class Env(BaseEnv):
    def get_observation(self):
        hidden = "three lines above"
        api_key = "{SECRET}"
        size = 2
        return np.zeros(size)  # password={PASSWORD}
"""


def test_source_is_redacted_and_edit_stays_exact(tmp_path):
    report = check(import_source(tmp_path, FAULTY_ENV).Env, steps=5)
    for secret in (SECRET, PASSWORD, "three lines above"):
        assert_omitted(report, secret)
    assert report.to_dict()["findings"][0]["fix"]["edit"] is None and "`%rlfix` has an edit" in str(report)
    assert pickle.loads(pickle.dumps(report)).findings[0].fix.edit.replacement.endswith(PASSWORD)


def test_rlfix_writes_credentials_unchanged(env_kernel):
    env_kernel.run(FAULTY_ENV)
    outputs = env_kernel.run("%rlcheck Env --steps 5").outputs
    assert SECRET not in str(outputs) and PASSWORD not in str(outputs)
    (payload,) = env_kernel.run("%rlfix").reply["payload"]
    assert payload["text"] == FAULTY_ENV.replace("(size)", "(size, dtype=np.float32)").strip()


def test_rlfix_diff_omits_context_with_credential(env_kernel, tmp_path):
    module = import_source(tmp_path, FAULTY_ENV)
    text = env_kernel.run(f"import {module.__name__} as m\n%rlcheck m.Env --steps 5\n%rlfix").text
    assert "+        return np.zeros(size, dtype=np.float32)" in text and SECRET not in text


def test_markdown_shortens_home_directory(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    module = import_source(tmp_path, FAULTY_ENV)
    markdown = check(module.Env, steps=5).to_markdown().replace("\\", "")
    assert f"~/{Path(module.__file__).name}, line" in markdown and str(tmp_path) not in markdown
