site_name: gridplay
site_dir: build/site
strict: true
use_directory_urls: false  # so that the site opens from a folder
theme: {name: readthedocs, highlightjs: false}  # which it would fetch from elsewhere
hooks: [docs/site.py]
exclude_docs: |
  /site.py
  !.github
markdown_extensions: [pymdownx.superfences]
validation: {anchors: warn, omitted_files: warn, unrecognized_links: warn}
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [build/api]
          options:
            filters: ["!^_"]
            members_order: source
            separate_signature: true
            show_bases: false
            show_if_no_docstring: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false
