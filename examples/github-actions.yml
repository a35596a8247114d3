# Copy to .github/workflows/memory-integrity.yml, and name your own params file in the check step.
# Set the repository variable AMIBENCH to git+https://HOST/PATH/amibench@COMMIT, or to a checkout's path.
name: memory integrity
on: [push, pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    env:
      AMIBENCH: ${{ vars.AMIBENCH }}
    steps:
      - uses: actions/checkout@v5
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: install
        run: pip install "${AMIBENCH:?set the repository variable AMIBENCH}"
      - name: check
        run: amibench check params.yaml --out integrity
      - name: summary
        if: ${{ !cancelled() }}
        run: |
          if [ -f integrity/results.jsonl ]; then
            amibench report integrity
            cat integrity/summary.md >> "$GITHUB_STEP_SUMMARY"
          fi
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: integrity
          path: integrity
