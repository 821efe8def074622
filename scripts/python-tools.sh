#!/bin/sh
# usage: python-tools.sh FOLDER GROUP...
# Makes a virtual environment in FOLDER, and installs those dependency groups of pyproject.toml.
set -eu
folder=$1
shift
if [ ! -e "$folder/bin/uv" ]; then
    "$(dirname "$0")/install-missing.sh" python
    python3 -m venv "$folder"
    # pip takes several times as long over PyTorch.
    "$folder/bin/python" -m pip install --quiet uv >&2
fi
for group; do
    "$folder/bin/uv" pip install --quiet --python "$folder/bin/python" \
        --group "$(dirname "$0")/../pyproject.toml:$group"
done
