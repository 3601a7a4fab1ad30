# `make docs` builds the manual into build/manual. It opens from the disk, but its search needs `mkdocs serve`.
site_name: cloudletbench
site_description: How many people can this edge site serve?
site_dir: build/manual
use_directory_urls: false
strict: true
hooks: [hack/mkdocs_hooks.py]

theme:
  name: mkdocs
  color_mode: auto
  user_color_mode_toggle: true
  highlightjs: false # It would come from a CDN.
  navigation_depth: 3
extra_css: [style.css]

markdown_extensions:
  - toc: {permalink: "#"}

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

nav:
  - Home: index.md
  - Guides:
      - guides/getting-started.md
      - guides/your-application.md
      - guides/web-page.md
      - guides/steps.md
      - guides/compare-options.md
      - guides/check-answers.md
      - guides/assistants.md
      - guides/sites.md
      - guides/cluster.md
      - guides/simulate.md
      - guides/adapt-a-model.md
      - guides/python.md
  - Concepts:
      - concepts/run.md
      - concepts/users.md
      - concepts/verdict.md
      - concepts/capacity.md
      - concepts/domains.md
      - concepts/glossary.md
  - Reference:
      - Commands and manifests:
          - reference/setup.md
          - reference/cli.md
          - reference/python.md
          - reference/ui.md
          - reference/local.md
          - reference/experiments.md
          - reference/resources.md
          - reference/files.md
          - reference/limits.md
          - reference/troubleshooting.md
      - Users and networks:
          - reference/users.md
          - reference/traces.md
          - reference/conversations.md
          - reference/links.md
      - Backends:
          - reference/backends.md
          - reference/websocket.md
          - reference/grpc.md
          - reference/observe.md
          - reference/sites.md
          - reference/lego.md
          - reference/edgedroid.md
      - Verdicts and results:
          - reference/objective.md
          - reference/accuracy.md
          - reference/assistants.md
          - reference/capacity.md
          - reference/method.md
          - reference/simulation.md
          - reference/results.md
          - reference/report.md
      - Clusters:
          - reference/cluster.md
          - reference/placement.md
          - reference/store.md
          - reference/monitoring.md
          - reference/security.md
      - Vision:
          - reference/vision.md
          - reference/served.md
          - reference/domains.md
          - reference/streams.md
          - reference/unknown-classes.md
          - reference/catalogue.md
          - reference/data-sets.md
          - reference/models.md
          - reference/pretrained.md
          - reference/compression.md
          - reference/methods.md
  - The project:
      - reference/benchmarks.md
      - reference/performance.md
      - untested.md
      - reference/architecture.md
      - reference/development.md
      - CHANGELOG.md
