#!/usr/bin/env bash
# Fuzzes the readers of generated programs under ASan and UBSan: generated.sh SECONDS. It needs clang and `./build.sh cli`.
set -euo pipefail
cd "$(dirname "$0")/../.."
seconds=$1 work=build/fuzz status=0

for pair in three.model:rows.libsvm fields.pmml:fields.records; do
  name=$work/generated-${pair##*.}
  mkdir -p "$name"
  cp "tests/fuzz/seeds/${pair#*:}" "$name"
  build/bin/gpuml svm-codegen --target c --name fuzzed --main "tests/fuzz/seeds/${pair%:*}" "$name.c"
  cat >"$name-entry.c" <<ENTRY
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
static jmp_buf refused;
#define exit(status) longjmp(refused, status)
#define main program
#include "$name.c"
int LLVMFuzzerTestOneInput(char* bytes, size_t size) {
  stdin = fmemopen(bytes, size, "r");
  fuzzed_line = 0;
#ifdef fuzzed_MOST_COLUMNS
  fuzzed_columns = fuzzed_delimiter = 0;
#endif
  if (setjmp(refused) == 0) program(2, (char*[]){"", "--decision-values"});
  return fclose(stdin);
}
ENTRY
  "${CC:-clang}" -O1 -g -fsanitize=fuzzer,address,undefined,float-cast-overflow -fno-sanitize-recover=all -I. \
    "$name-entry.c" -lm -o "$name-fuzzer"
  "$name-fuzzer" -max_total_time="$seconds" -timeout=5 -max_len=4096 -close_fd_mask=3 -artifact_prefix="$name-" \
    "$name" >"$name.log" 2>&1 || status=1
  echo "$name: $(grep -E -m 1 '^(Done|SUMMARY)' "$name.log")"
done
exit $status
