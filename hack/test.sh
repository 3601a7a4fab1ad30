#!/usr/bin/env bash
# Runs the tests that need no cluster, with the pytest that is given.
#
# Most of their time is spent waiting for runs in real time. Those that only compute fill the gaps, at a low
# priority, so that they make no emulator late.
set -euo pipefail
source "$(dirname "$0")/common.sh"
cd "$ROOT"

[ $# = 1 ] || die "usage: $0 PYTEST"
computing=(
  tests/{lego,methods,plan,packaging/test_{images,image_tags,install_torch,scripts}.py,report,operator,verdicts,models}
  tests/{monitoring/test_{live_objective,monitoring_chart}.py,local/test_{attempt_policy,outputs,resume}.py}
  tests/{device/test_local_run,store/test_{bucket,ingest,download},links/test_{compiled,model,logs},transports/test_rules}.py
  tests/{served/test_figures,firsthour/test_{init,manual},ui/test_draft,monitoring/test_alerts}.py
  tests/accuracy/test_{answers,figures,live,plan,reference}.py
  tests/{analysis,chart,domains,edgedroid,formats,manifests,resources,text,users}
)
for file in tests/simulation/test_*.py; do
  [[ $file =~ test_(calibration|commands).py ]] || computing+=("$file")
done
# The longest first, or one of them would run alone at the end.
waiting=()
for file in tests/{links,ui,assistants,local,firsthour,served,device,transports,monitoring}/test_*.py $(find tests -name 'test_*.py'); do
  [[ " ${waiting[*]-} ${computing[*]} tests/cluster tests/peers " =~ " "($file|${file%/*})" " ]] || waiting+=("$file")
done
workers=(--numprocesses 2 --dist loadfile --no-loadscope-reorder)

log=$(mktemp)
# glibc would hand each large array back to the kernel, and fault it in again.
MALLOC_MMAP_THRESHOLD_=$((32 << 20)) MALLOC_TRIM_THRESHOLD_=$((256 << 20)) \
  nice -n 10 "$1" -p no:cacheprovider "${workers[@]}" "${computing[@]}" >"$log" 2>&1 &
background=$!
trap 'kill "$background" 2>/dev/null || true; rm -f "$log"' EXIT

status=0
"$1" "${workers[@]}" "${waiting[@]}" || status=$?
wait "$background" || status=$?
cat "$log"
exit "$status"
