#!/usr/bin/env bash
# Checks every model exhaustively for 2 to 5 ranks. Then it switches on each fault
# that a model's header lists, and requires the checker to find it.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

# verify MODEL SPIN-FLAGS... leaves the checker's output in out.
verify() {
	local model=$1 ends=
	shift
	# In this model ranks rightly stay blocked, and its own assertion judges them.
	[[ $model == deadlock ]] && ends=-E
	spin -a "$@" "$here/$model.pml"
	cc -w "$optimize" -DSAFETY -DNOFAIR -DMEMLIM=8192 -o pan pan.c
	./pan -m1000000 -n $ends >out
}

for path in "$here"/*.pml; do
	model=$(basename "$path" .pml)
	for n in 2 3 4 5; do
		optimize=-O$((n > 3))
		verify "$model" -DN=$n
		if ! grep -q 'errors: 0' out || grep -qE 'not completed|too small|out of memory' out; then
			cat out
			echo "FAIL $model, $n ranks"
			exit 1
		fi
		echo "ok   $model, $n ranks: $(awk '/states, stored/ {print $1}' out) states"
	done
	optimize=-O0
	for fault in $(sed -n 's/^ \* Faults: //p' "$path"); do
		verify "$model" -DN=3 "-D$fault"
		if ! grep -q 'errors: 1' out; then
			echo "FAIL $model passes even with $fault"
			exit 1
		fi
		echo "ok   $model fails with $fault"
	done
done
