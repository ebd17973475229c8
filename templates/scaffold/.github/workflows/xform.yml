# Builds and tests what a pull request changes, and reports what it does to the data.
name: xform

on:
  pull_request:

permissions:
  contents: read

jobs:
  ci:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0 # xform needs the commit at which the branch left its base

      # SET THIS UP: xform has no public download. Put a Linux build where this job can fetch it,
      # and store its address in the repository variable XFORM_URL.
      - name: Install xform
        env:
          XFORM_URL: ${{ vars.XFORM_URL }}
        run: |
          if [ -z "$XFORM_URL" ]; then
            echo "::error::Set the repository variable XFORM_URL to the address of a Linux build of xform."
            exit 1
          fi
          mkdir -p "$RUNNER_TEMP/bin"
          curl --fail --silent --show-error --location --output "$RUNNER_TEMP/bin/xform" "$XFORM_URL"
          chmod +x "$RUNNER_TEMP/bin/xform"
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"

      # To compare with production, fetch a copy of its database to the path of a target named
      # prod, and add --defer-to prod.
      - name: Build and test what changed
        env:
          BASE: ${{ github.base_ref }}
        run: |
          xform deps
          xform ci --base "origin/$BASE" --report report.md --junit junit.xml

      - name: Show the report
        if: ${{ !cancelled() && hashFiles('report.md') != '' }}
        run: cat report.md >> "$GITHUB_STEP_SUMMARY"
