#!/usr/bin/env bash
# run.sh ENVIRONMENT COMPILED_LIBRARY ARCHITECTURES: installs the Python package in a virtual environment, and tests it.
set -euo pipefail
here=$(dirname "$(realpath "$0")")
if [ ! -x "$1/bin/pytest" ]; then
  echo "$1 lacks what tests/exchange/requirements.txt lists"
  exit "$([ -n "${GPUML_REQUIRE_TOOLS:-}" ] && echo 1 || echo 77)"
fi
CUDAARCHS=$3 "$1/bin/python" -m pip install --quiet --disable-pip-version-check "$here/../../examples/python" \
  --config-settings=cmake.define.GPUML_COMPILED_LIBRARY="$2"
"$1/bin/pytest" --quiet -p no:cacheprovider "$here"
