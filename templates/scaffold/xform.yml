name: __NAME__
