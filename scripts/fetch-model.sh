#!/usr/bin/env bash
# Put SmolLM2-360M-Instruct in FOLDER/smol360.gguf and, unless one is on PATH,
# llama-server in FOLDER/llama/bin. Usage: fetch-model.sh FOLDER
set -euo pipefail
scripts=$(cd "$(dirname "$0")" && pwd)
mkdir -p "$1"
cd "$1"

if ! command -v llama-server >/dev/null && [ ! -x llama/bin/llama-server ]; then
  if ! command -v micromamba >/dev/null; then
    echo "Put llama.cpp's llama-server on PATH, or install micromamba so that it can be fetched." >&2
    exit 1
  fi
  micromamba create --yes --quiet --prefix "$PWD/llama" --channel conda-forge 'llama.cpp=*=cpu*'
fi

if [ ! -f smol360.gguf ]; then
  "$scripts/../.venv/bin/python" -m venv converter
  converter/bin/pip install --quiet huggingface_hub gguf safetensors numpy ml_dtypes
  HF_HUB_DISABLE_TELEMETRY=1 converter/bin/python "$scripts/to_gguf.py" \
    HuggingFaceTB/SmolLM2-360M-Instruct smol360.gguf.part
  mv smol360.gguf.part smol360.gguf
  rm -r converter
fi
