name: CI
on: [push, pull_request]
permissions:
  contents: read
jobs:
  ci:
    runs-on: ubuntu-latest
    container: python:3.11-bookworm   # Debian packages Chromium; Ubuntu only has it as a snap
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
      - name: Lint, regression gate and tests
        run: GATE_OPTIONS="--junit gate.xml --markdown $GITHUB_STEP_SUMMARY" bash .ci/run
      - uses: actions/upload-artifact@v4
        if: always()
        with:
          name: regression-gate
          path: gate.xml
