#!/usr/bin/env bash
# Checks the spin models in this folder.
#
#   check.sh              every model
#   check.sh MODEL        one model, such as park or proof/park.pml
#   check.sh MODEL FAULT  one fault; the status is 0 only if spin finds it
#
# A model is searched exhaustively for each count on its header's "Ranks:" line.
# Then each fault on its "Faults:" lines is switched on, and spin must find it at
# one of those counts, which are tried in their order.
#
# The status is 1 if a check fails, and 2 if it could not be made.
set -euo pipefail
here=$(cd "$(dirname "$0")" && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

give_up() {
	echo "check.sh: $*" >&2
	exit 2
}

# header MODEL FIELD prints that field of the model's header.
header() { sed -n "s/^ \* $2: //p" "$here/$1.pml"; }

# search MODEL CC-FLAG SPIN-FLAGS... sets verdict to holds or broken, and leaves
# spin's report in out. A search that is cut short gives no verdict, and nor does
# a slip in the model itself, such as a bad index.
search() {
	local model=$1 optimize=$2
	shift 2
	spin -a "$@" "$here/$model.pml" >out 2>&1 || give_up "spin rejects $model $*: $(cat out)"
	cc -w "$optimize" -DSAFETY -DNOFAIR -DMEMLIM=3500 -o pan pan.c || give_up "cannot compile $model $*"
	./pan -m200000 -w22 -n >out || true
	if grep -E '^pan:1: (assertion violated|invalid end state)' out | grep -qv 'invalid array index'; then
		verdict=broken
	elif grep -q 'errors: 0' out && ! grep -qE 'not completed|too small|out of memory|MEMLIM bound' out; then
		verdict=holds
	else
		give_up "no verdict on $model $*: $(cat out)"
	fi
}

check_fault() {
	local model=$1 fault=$2 n
	for n in $(header "$model" Ranks); do
		search "$model" -O0 "-DN=$n" "-D$fault"
		if [[ $verdict == broken ]]; then
			echo "ok   $model fails with $fault, $n ranks"
			return
		fi
	done
	echo "FAIL $model passes even with $fault"
	exit 1
}

check_model() {
	local model=$1 n fault
	for n in $(header "$model" Ranks); do
		search "$model" "-O$((n > 2))" "-DN=$n"
		if [[ $verdict == broken ]]; then
			cat out
			echo "FAIL $model, $n ranks"
			exit 1
		fi
		echo "ok   $model, $n ranks: $(awk '/states, stored/ {print $1}' out) states"
	done
	for fault in $(header "$model" Faults); do
		check_fault "$model" "$fault"
	done
}

need_model() {
	[[ -f $here/$1.pml ]] || give_up "there is no model $1"
	[[ -n $(header "$1" Ranks) ]] || give_up "the header of $1 has no Ranks line"
}

(($# <= 2)) || give_up "usage: check.sh [MODEL [FAULT]]"
if (($# == 0)); then
	paths=("$here"/*.pml)
else
	paths=("$1")
fi
for path in "${paths[@]}"; do
	model=$(basename "$path" .pml)
	need_model "$model"
	if (($# < 2)); then
		check_model "$model"
	elif [[ " $(header "$model" Faults | tr '\n' ' ')" == *" $2 "* ]]; then
		check_fault "$model" "$2"
	else
		give_up "$model lists no fault $2"
	fi
done
