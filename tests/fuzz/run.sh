#!/usr/bin/env bash
# Fuzzes parsers under ASan and UBSan: run.sh SECONDS [EXTENSION...]. It needs clang, libFuzzer, pugixml and nlohmann-json.
# The tests replay tests/fuzz/seeds, so put findings there. The name of one that is bad input starts with "refused".
set -euo pipefail
cd "$(dirname "$0")/../.."
seconds=$1 work=build/fuzz
shift
[ $# -gt 0 ] || set -- libsvm csv table npy ratings attributes model range forest tl recommender journal edits pmml records

mkdir -p "$work"
if [ ! -x "$work/fuzzer" ] || [ -n "$(find include tests/support examples/cli -newer "$work/fuzzer")" ]; then
  "${CXX:-clang++}" -std=c++20 -O1 -gline-tables-only -fsanitize=fuzzer,address,undefined,float-cast-overflow \
    -Wno-deprecated-declarations -fno-sanitize-recover=all -D_GLIBCXX_ASSERTIONS -DGPUML_HAS_PMML -DGPUML_HAS_SERVER \
    -Iinclude -Itests tests/fuzz/fuzzer.cpp -lpugixml -o "$work/fuzzer"
fi

status=0
for extension in "$@"; do
  mkdir -p "$work/$extension"
  find tests/fuzz tests/formats -name "*.$extension" -exec cp {} "$work/$extension" \;
  GPUML_PARSER=.$extension "$work/fuzzer" -max_total_time="$seconds" -timeout=5 -max_len=4096 \
    -artifact_prefix="$work/$extension-" "$work/$extension" >"$work/$extension.log" 2>&1 || status=1
  echo "$extension: $(grep -E -m 1 '^(Done|SUMMARY)' "$work/$extension.log")"
done
exit $status
