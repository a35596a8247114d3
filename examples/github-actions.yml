# Copy to .github/workflows/memory-integrity.yml. Set AMIBENCH below, and name your own params file in the check step.
# It uses no `vars` and no secrets, since a pull request from a fork gets neither.
name: memory integrity
on: [push, pull_request]
permissions:
  contents: read
jobs:
  check:
    runs-on: ubuntu-latest
    env:
      AMIBENCH: git+https://HOST/PATH/amibench@COMMIT # or the path of a copy in your repository
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false # the gate runs the pull request's code
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - name: install
        run: pip install "$AMIBENCH"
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
