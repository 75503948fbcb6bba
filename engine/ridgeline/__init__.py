from ridgeline import offline

offline.apply()
