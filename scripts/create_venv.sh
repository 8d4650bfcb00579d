#!/bin/sh
# Creates .venv with the Python version in .python-version. An existing .venv is replaced once that version is found.
set -eu
cd "$(dirname "$0")/.."
version=$(cat .python-version)

exit_with_advice() {
  cat >&2 <<ADVICE

$1
ehr-assets needs Python $version. Install it in one of these ways, then run make again:
  uv python install $version      (uv: https://docs.astral.sh/uv/)
  brew install python@$version
  pyenv install $version
  conda create --name python$version python=$version && conda activate python$version
ADVICE
  exit 1
}

if ! uv=$(command -v uv); then
  bootstrap_directory=$(mktemp -d)
  trap 'rm -rf "$bootstrap_directory"' EXIT
  uv=$bootstrap_directory/bin/uv
  # Outside the checkout, because pyenv's python3 fails where .python-version names a version that it lacks.
  (cd "$bootstrap_directory" && { "python$version" -m venv . 2>/dev/null || python3 -m venv .; }) &&
    "$bootstrap_directory/bin/pip" install --quiet --disable-pip-version-check --constraint requirements.txt uv ||
    exit_with_advice "uv is not on PATH, and python3 could not install it."
fi

echo "Creating .venv with Python $version. It replaces any existing .venv, with the packages in it."
"$uv" venv --quiet --clear --seed --python "$version" .venv ||
  exit_with_advice "uv could not create .venv with Python $version."
