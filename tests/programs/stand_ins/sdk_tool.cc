// Stands in for the library that rocprofv3 preloads. Only its name matters, so it is empty.
