# The Python environments that .ci/run tests on. `stack NAME` builds $STACKS/NAME, unless it is there.

stack() {
  local prefix=$STACKS/$1
  if [[ ! -e $prefix/.built ]]; then
    echo "Building the $1 stack"
    rm -rf "$prefix"
    "build_$1"
    touch "$prefix/.built"
  fi
  add --reinstall-package rlinspect -e . # a kept stack may point at another checkout
  "$prefix/bin/python" --version
  versions | grep -iE '^(numpy|gymnasium|gym|ipython|ray|stable.baselines3)==' | xargs
}

# Today's trainers. RLlib pins its own gymnasium.
build_current() {
  venv 3.11
  pip_add torch==2.13.0 # pip honours a CPU build that the machine is set up to prefer, and uv does not
  add "ray[rllib]==2.61.0" stable-baselines3==2.9.2 pettingzoo==1.28.0 gym==0.26.2 \
    dm-env optree pandas pygame-ce ipykernel
  add_wheel_and_change_nothing
  # A new release of a linter brings new complaints, so these move only on purpose.
  add -e ".[dev]" ruff==0.17.8 mypy==2.5.0
}

# Ray 2.0 with a gym that is too new for it: a broken pair that people really have.
build_legacy() {
  conda_env python=3.10 pip "pytorch-cpu<2.2" numpy=1.23
  add "ray[rllib]==2.0.0" numpy==1.23.5 "protobuf<3.21" "setuptools<66" "pydantic<2" pygame ipykernel
  add gym==0.26.2
  add_wheel_and_change_nothing
}

# The versions that Google Colab pins. Its shell does not start with a later IPython.
build_colab() {
  venv 3.13
  add ipython==7.34.0 ipykernel==6.17.1 ipywidgets==7.7.1 traitlets==5.7.1 "jupyter-client==7.4.9" \
    "numpy==2.4.*" gym==0.25.2 gymnasium pandas
  add_wheel_and_change_nothing
  add -e ".[test]" --constraints <(versions | grep -v '^rlinspect')
}

build_oldest() {
  venv 3.10
  add -e ".[test]" "numpy==1.23.*" gymnasium==0.26.3 "ipython==8.*"
}

build_newest() {
  venv 3.13
  add -e ".[test]" "ipython>=9"
}

add_wheel_and_change_nothing() {
  local before changed
  uv build --quiet --wheel --python "$prefix/bin/python" --out-dir "$prefix/dist"
  before=$(versions)
  pip_add "$prefix"/dist/*.whl
  changed=$(comm -23 <(echo "$before") <(versions))
  if [[ -n $changed ]]; then
    echo "Installing the wheel replaced or removed: $changed" >&2
    return 1
  fi
  (cd "$prefix" && bin/rlinspect check CartPole-v1 --steps 200)
  echo "Installing the wheel left all $(wc -l <<<"$before") packages as they were."
}

versions() { uv pip list --quiet --format freeze --python "$prefix/bin/python" | sort; }
add() { uv pip install --quiet --python "$prefix/bin/python" "$@"; }
pip_add() { "$prefix/bin/python" -m pip install -qq "$@"; }
conda_env() { micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$@"; }

venv() {
  PYENV_VERSION=$1 "python$1" -m venv "$prefix" || conda_env "python=$1" pip
}

uv() {
  if [[ ! -x $STACKS/uv/bin/uv ]]; then
    python3 -m venv "$STACKS/uv" && "$STACKS/uv/bin/python" -m pip install -qq uv
  fi
  UV_HTTP_TIMEOUT=180 "$STACKS/uv/bin/uv" "$@"
}
