name: frames
