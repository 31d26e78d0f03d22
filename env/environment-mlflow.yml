# The tracking server that the tests log to. Its packages rule out those of environment-dev.yml.
name: nlptrain-mlflow
channels:
  - conda-forge
  - nodefaults
dependencies:
  - python 3.12.*
  - mlflow-skinny 3.*
  - alembic
  - flask
  - flask-cors
  - pandas
  - sqlalchemy
