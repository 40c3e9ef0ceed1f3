#!/usr/bin/env bash
# Trains and scores the papers' networks as in docs/accuracy.md, into the folder given. Hours of work.
set -euo pipefail
out=$1
mkdir -p "$out"

python data_prep/ez_records.py --flagfile=configs/ez_cpu_records.cfg \
  --backgrounds="$TF_RETINA_DATA/oct/kermany/train" --out="$out/ez-records"
python train_ez.py --flagfile=configs/ez_cpu.cfg --precision=mixed_bfloat16 \
  --records="$out/ez-records" --out="$out/ez"
python -m benchmarks.ez_simulated --model "$out/ez" --bscan_um 60
python -m benchmarks.ez_boxes --model "$out/ez"
python -m benchmarks.ez_check --model "$out/ez"
python -m benchmarks.ez_graded --model "$out/ez"

python data_prep/fleck_records.py --flagfile=configs/fleck_compact_records.cfg \
  --backgrounds="$TF_RETINA_DATA/fundus/idrid/train" --out="$out/fleck-records"
python train_fleck.py --flagfile=configs/fleck_cpu.cfg --precision=mixed_bfloat16 \
  --records="$out/fleck-records" --out="$out/flecks"
python -m benchmarks.flecks_simulated --test --model "$out/flecks"
python -m benchmarks.against_papers --flecks "$out/flecks" --ez "$out/ez"

python -m benchmarks.idrid "$out/idrid.csv"
python data_prep/fleck_records.py --flagfile=configs/idrid_records.cfg \
  --manifest="$out/idrid.csv" --out="$out/idrid-records"
python train_fleck.py --flagfile=configs/idrid_resnet_unet.cfg --precision=mixed_bfloat16 \
  --records="$out/idrid-records" --out="$out/idrid"
tf-retina score --manifest="$out/idrid.csv" --model="$out/idrid" --out="$out/idrid-scores"
