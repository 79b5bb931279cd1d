"""One path tracer for radio and sound: reflection, transmission and diffraction on one floor."""
