# scripts/manual builds this.
site_name: planrl
docs_dir: build/manual
site_dir: build/site
use_directory_urls: false
exclude_docs: __pycache__/
not_in_nav: benchmarks/
validation: {anchors: warn, omitted_files: warn, unrecognized_links: warn}
theme: {name: readthedocs, highlightjs: false}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 4
            members: false
            merge_init_into_class: true
            show_bases: false
            show_root_heading: true
            show_source: false
            docstring_options: {warnings: false}
nav:
  - Quickstart: README.md
  - docs/tutorial.md
  - docs/method.md
  - docs/objects.md
  - docs/stages.md
  - Using it:
      - docs/recipes.md
      - docs/tasks.md
      - docs/robosuite.md
      - docs/teach.md
      - docs/runs.md
      - docs/sweeps.md
      - docs/python.md
      - docs/export.md
      - docs/troubleshooting.md
  - Your own:
      - docs/write-environment.md
      - docs/write-agent.md
      - docs/write-perception.md
      - docs/environments.md
      - docs/demonstrations.md
      - docs/plugins.md
      - docs/rendering.md
  - The robot:
      - docs/twin.md
      - docs/robot.md
      - docs/robot-safety.md
  - The planner:
      - docs/planner.md
      - docs/planner-arms.md
      - docs/planner-checkers.md
  - Results:
      - docs/study.md
      - docs/results.md
      - docs/objects-results.md
      - benchmarks/results/metaworld50.md
      - docs/planner-benchmarks.md
  - Reference:
      - docs/components.md
      - docs/api.md
      - docs/formats.md
      - CONTRIBUTING.md
      - CHANGELOG.md
