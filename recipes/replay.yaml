# Navigation, and the demonstrations replayed in their objects' frames. Nothing learns.
profile: objects
bc: replay
agent: null
replay: null
