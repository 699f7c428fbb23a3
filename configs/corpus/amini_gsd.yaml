name: amini_gsd
