description: Builds the daily sales report.
type: chain
params:
  - DATE: today

steps:
  - id: query
    run: ./query.sh --day ${DATE}
    output: ROWS
  - id: render
    run: |
      set -eu
      ./render.py --rows "${ROWS}" > report.html
      gzip --keep report.html
  - id: archive
    action: s3.upload
    with:
      bucket: reports
      key: daily/${DATE}.html.gz
      source: report.html.gz
