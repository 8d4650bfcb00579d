load_from:
  - python_module: ehr_assets.definitions
