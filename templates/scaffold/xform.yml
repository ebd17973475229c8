# yaml-language-server: $schema=xform.schema.json
name: __NAME__
