# Copy to .github/workflows/memory-integrity.yml, and name your own params file in the sweep step.
# Set the repository variable AMIBENCH to git+https://HOST/PATH/amibench@COMMIT, or to a checkout's path.
name: memory integrity
on: [push, pull_request]
permissions:
  contents: read
jobs:
  sweep:
    runs-on: ubuntu-latest
    env:
      AMIBENCH: ${{ vars.AMIBENCH }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: install
        run: pip install "${AMIBENCH:?set the repository variable AMIBENCH}"
      - name: sweep
        run: amibench sweep params.yaml --out integrity --fail-on accepted
      - name: summary
        if: ${{ !cancelled() }}
        run: if [ -f integrity/summary.md ]; then cat integrity/summary.md >> "$GITHUB_STEP_SUMMARY"; fi
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: integrity
          path: integrity
