name: amini_ancora
