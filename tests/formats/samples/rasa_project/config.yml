language: en
pipeline: null
