name: weather

python:
  timeout: 5m

vars:
  landing: landing
