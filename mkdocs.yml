# The manual as a site: `make manual` builds it in build/manual. The pages are plain Markdown.
site_name: Wormcast
site_dir: build/manual
use_directory_urls: false
strict: true
theme:
  name: readthedocs
  highlightjs: false
hooks: [scripts/manual.py]
exclude_docs: images/sources/
validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - index.md
  - Tutorials: [tutorials/connect.md, tutorials/allreduce.md, tutorials/choose.md]
  - In your design:
      [hardware.md, streams.md, axi.md, calls.md, firmware.md, types.md, integration.md]
  - Choosing a network:
      [networks.md, routing.md, adaptive.md, placement.md, sweeps.md, closed-loop.md, size.md, area.md]
  - Scheduled collectives: [schedules.md, collectives.md, workloads.md, sequencers.md, papers.md]
  - Running: [reports.md, simulation.md, engine.md, boards.md, python.md, extending.md]
  - Reference:
      - reference/commands.md
      - reference/python.md
      - glossary.md
      - formats.md
      - limits.md
      - performance.md
      - verification.md
      - architecture.md
