site_name: gridplay
site_dir: build/site
strict: true
use_directory_urls: false  # so that the site opens from a folder
theme:
  name: readthedocs
  highlightjs: false  # which it would fetch from elsewhere
  sticky_navigation: false  # which scrolls the search box out of sight
hooks: [docs/site/reference.py, docs/site/pages.py]
exclude_docs: /site/
extra_css: [site.css]
markdown_extensions: [pymdownx.superfences]
validation: {absolute_links: warn, anchors: warn, omitted_files: warn, unrecognized_links: warn}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [build/api]
          options:
            extensions: [docs/site/reference.py:DescribeArguments]
            docstring_section_style: list
            filters: ["!^_"]
            members_order: source
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_source: false
nav:
  - Home: index.md
  - Tutorials:
      - tutorials/first-agent.md
      - tutorials/change-an-algorithm.md
      - tutorials/add-a-game.md
  - How-to guides:
      - how-to/train.md
      - how-to/not-learning.md
      - how-to/from-sb3.md
      - how-to/continue.md
      - how-to/own-env.md
      - how-to/own-learner.md
      - how-to/evaluate.md
      - how-to/experiments.md
      - how-to/arena.md
      - how-to/classroom.md
      - how-to/analyze.md
      - how-to/watch.md
      - how-to/export.md
      - how-to/other-libraries.md
  - Explanation:
      - explanation/learners.md
      - explanation/networks.md
      - explanation/search.md
      - explanation/scores.md
      - explanation/architecture.md
  - The games:
      - reference/environments.md
      - reference/tetris.md
      - reference/tetris_modern.md
      - reference/tetris_versus.md
      - reference/snake.md
      - reference/gomoku.md
      - reference/jiaqi.md
      - reference/wargame.md
  - Reference:
      - reference/results.md
      - reference/glossary.md
      - reference/command.md
      - reference/policies.md
      - reference/training.md
      - reference/settings.md
      - reference/spaces.md
      - reference/learner-contract.md
      - reference/game-contract.md
      - reference/formats.md
      - reference/platforms.md
      - reference/api.md
      - reference/api-learners.md
