site_name: opticl
docs_dir: ../../build/manual
site_dir: ../../build/site
use_directory_urls: false
theme: {name: readthedocs, highlightjs: false, navigation_depth: 2}
extra_css: [theme.css]
validation: {anchors: warn, unrecognized_links: warn, omitted_files: ignore}
nav:
  - README.md
  - docs/install.md
  - Tutorials:
      - docs/tutorials/lightfield.md
      - docs/tutorials/wavefront.md
      - docs/tutorials/speckle.md
      - docs/tutorials/terrain.md
      - docs/tutorials/saliency.md
      - docs/tutorials/rasters.md
  - Fields:
      - docs/lightfield.md
      - docs/wavefront.md
      - docs/speckle.md
      - docs/orientation.md
      - docs/stereo.md
      - docs/saliency.md
      - docs/rasters.md
      - docs/fft.md
  - Using it:
      - docs/command.md
      - docs/files.md
      - docs/pipelines.md
      - docs/streams.md
      - docs/python.md
      - docs/library.md
  - Devices:
      - docs/comparing.md
      - docs/performance.md
      - docs/portability.md
  - Reference:
      - reference/command.md
      - reference/python.md
      - C++ reference: reference/cpp/annotated.html
      - docs/bibliography.md
  - The project:
      - CHANGELOG.md
      - CONTRIBUTING.md
      - docs/architecture.md
