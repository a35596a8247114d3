# Fails when a latest release gives another verdict or effect than the baseline, which `make baseline` measures.
# The repository variable RECHECK_REFERENCE names another committed run to compare with; see docs/releases.md.
name: recheck
on:
  schedule:
    - cron: "23 5 * * 1"
  workflow_dispatch:
permissions:
  contents: read
jobs:
  recheck:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      # This job runs releases that nobody has read, so it keeps no token and fills no shared cache.
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - uses: mamba-org/setup-micromamba@v2
        with:
          init-shell: none
      - run: make servers
      - name: recheck
        shell: bash # with pipefail
        env:
          REFERENCE: ${{ vars.RECHECK_REFERENCE || 'outputs/reference/latest' }}
        run: make -s recheck | tee "$RUNNER_TEMP/recheck.txt"
      - name: summary
        if: ${{ !cancelled() }}
        # Indented, so that Markdown shows a store's text as it is.
        run: sed -n '/^The latest releases against/,$s/^/    /p' "$RUNNER_TEMP/recheck.txt" >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() }}
        with:
          name: recheck
          path: outputs/recheck
