site_name: worel
site_description: Vectors for words and for the grammatical roles that join them
theme:
  name: readthedocs
  highlightjs: false # it would be fetched from another site

plugins:
  - search
  - awesome-nav # the order of pages is in docs/.nav.yml
  - mkdocstrings:
      handlers:
        python:
          options:
            allow_inspection: false # importing a kernel that this processor cannot run would crash
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            heading_level: 3
            members_order: source
            filters: ["!^_"]
            merge_init_into_class: true # shows each constructor's signature

markdown_extensions:
  - toc:
      permalink: true

validation:
  anchors: warn
  absolute_links: warn
  unrecognized_links: warn
