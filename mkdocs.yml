site_name: priory
site_description: Reasoning and deciding under uncertainty

# The site keeps the repository's paths, so that one link works in both.
docs_dir: .
exclude_docs: |
  /*
  !/*.md
  !/docs/
  !/examples/
  !/benchmarks/
  /benchmarks/*
  !/benchmarks/README.md

theme:
  font: false # Nothing is loaded from the network.
  features: [content.code.copy, navigation.footer, navigation.indexes, navigation.sections]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_section_style: list
            docstring_options: { warn_missing_types: false }
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_overloads: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
            # What only the package calls.
            filters:
              - "!^_"
              - "!(?x)^(aligned|annotations|appearance_of|arguments|as_given|axes|blocks|can_rule_out
                |d_connected|describe_row|end_to_end|exact_parts|factor_given|factor_terms|from_array
                |from_arrays|from_fit|from_indexes|from_rows|has_fractions|hazards|held_rows
                |impossible_rows|is_counted|label_row|layout|likelihoods|logarithms|of|parameter_axes
                |parameters|parent_variables|readout|require_memory|scene|separate_likelihoods
                |strongest|typed|under|unoriented_arcs|with_ancestors|with_descendants|with_finding
                |with_parameters)$"

nav:
  - README.md
  - docs/tutorial.md
  - Jobs:
      - docs/jobs/records.md
      - docs/jobs/fault-tree.md
      - docs/jobs/series.md
      - examples/README.md
      - docs/coming-from.md
  - Modelling:
      - docs/networks.md
      - docs/building.md
      - docs/continuous.md
      - docs/page.md
  - Asking:
      - docs/inference.md
      - docs/sampling.md
      - docs/diagnosis.md
      - docs/causes.md
      - docs/decisions.md
  - From data:
      - docs/data.md
      - docs/learning.md
      - docs/validation.md
  - Over time:
      - docs/time.md
      - docs/markov-chains.md
      - docs/hmm.md
      - docs/kalman.md
      - docs/nonlinear-filters.md
      - docs/dynamic-networks.md
      - docs/track.md
  - Showing and saving:
      - docs/worked-solutions.md
      - docs/pictures.md
      - docs/files.md
      - docs/native-file.md
  - Reference:
      - docs/reference/index.md
      - docs/reference/networks.md
      - docs/reference/inference.md
      - docs/reference/methods.md
      - docs/reference/learning.md
      - docs/reference/causes.md
      - docs/reference/decisions.md
      - docs/reference/time.md
      - docs/reference/showing.md
      - docs/reference/files.md
  - Look-up:
      - docs/glossary.md
      - docs/limits.md
      - docs/performance.md
      - benchmarks/README.md
      - CHANGELOG.md
      - CONTRIBUTING.md
      - docs/architecture.md
