name: Publish the site
on:
  push:
    branches: [main]
    paths: ["leaderboards/site/**"]
  workflow_dispatch:
permissions:
  contents: read
  pages: write
  id-token: write
concurrency: pages
jobs:
  publish:
    runs-on: ubuntu-latest
    environment:
      name: github-pages
      url: ${{ steps.deployment.outputs.page_url }}
    steps:
      - uses: actions/checkout@v4
      - uses: actions/upload-pages-artifact@v3
        with:
          path: leaderboards/site
      - id: deployment
        uses: actions/deploy-pages@v4
