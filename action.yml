name: ragmeter
description: Run a RAG evaluation, gate it against a baseline and report on the pull request.
branding:
  icon: check-circle
  color: blue

inputs:
  config:
    description: The config file.
    default: ragmeter.toml
  out:
    description: The new run's folder, which must not exist.
    default: runs/candidate
  baseline:
    description: A run, or a folder of runs. One that does not exist yet is a warning.
    default: ""
  window:
    description: Compare with the average of this many runs in the baseline folder.
    default: ""
  common-cases:
    description: Compare the shared cases when questions were added, removed or edited.
    default: "true"
  extras:
    description: Extras to install, such as "sql,files".
    default: ""
  key:
    description: Names the comment, so that several evaluations can each keep their own.
    default: ragmeter
  token:
    description: Writes the comment. If it is empty or read-only, only the job summary is written.
    default: ${{ github.token }}

outputs:
  verdict:
    description: pass, warn or fail.
    value: ${{ steps.gate.outputs.verdict }}
  exit-code:
    description: 0, 1 if the gate failed, 2 for bad input, or 3 if the run could not measure.
    value: ${{ steps.gate.outputs.code || steps.run.outputs.code }}
  junit:
    description: The JUnit file, with a test for each rule of the gate.
    value: ${{ steps.gate.outputs.junit }}

runs:
  using: composite
  steps:
    - name: Install ragmeter
      shell: bash
      env:
        EXTRAS: ${{ inputs.extras }}
      run: python -m pip install "$GITHUB_ACTION_PATH${EXTRAS:+[$EXTRAS]}"

    # A run that has just finished goes on to the gate, which decides the job.
    - name: Run the cases
      id: run
      shell: bash
      env:
        CONFIG: ${{ inputs.config }}
        OUT: ${{ inputs.out }}
      run: |
        if [ -e "$OUT" ]; then
          echo "::error::The folder given as the input 'out' already exists."
          echo "code=2" >> "$GITHUB_OUTPUT"
          exit 2
        fi
        code=0
        ragmeter run -c "$CONFIG" --out "$OUT" --common-cases || code=$?
        if [ ! -f "$OUT/manifest.json" ]; then
          echo "code=$code" >> "$GITHUB_OUTPUT"
          exit "$code"
        fi

    - name: Gate and report
      id: gate
      shell: bash
      env:
        CONFIG: ${{ inputs.config }}
        OUT: ${{ inputs.out }}
        BASELINE: ${{ inputs.baseline }}
        WINDOW: ${{ inputs.window }}
        COMMON_CASES: ${{ inputs.common-cases }}
        KEY: ${{ inputs.key }}
        TOKEN: ${{ inputs.token }}
      run: |
        reports=$(mktemp -d "$RUNNER_TEMP/ragmeter.XXXXXX")
        flags=(--markdown "$reports/gate.md" --junit "$reports/gate.xml")
        if [ -n "$BASELINE" ]; then flags+=(--baseline "$BASELINE"); fi
        if [ -n "$WINDOW" ]; then flags+=(--window "$WINDOW"); fi
        if [ "$COMMON_CASES" = true ]; then flags+=(--common-cases); fi
        code=0
        ragmeter gate "$OUT" -c "$CONFIG" "${flags[@]}" --json > "$reports/gate.json" || code=$?
        echo "code=$code" >> "$GITHUB_OUTPUT"
        if [ -f "$reports/gate.md" ]; then
          verdict=$(python -c 'import json, sys; print(json.load(sys.stdin)["verdict"])' < "$reports/gate.json")
          printf 'verdict=%s\njunit=%s\n' "$verdict" "$reports/gate.xml" >> "$GITHUB_OUTPUT"
          cat "$reports/gate.md"
          GITHUB_TOKEN=$TOKEN ragmeter comment "$reports/gate.md" --summary --key "$KEY"
        fi
        exit "$code"
