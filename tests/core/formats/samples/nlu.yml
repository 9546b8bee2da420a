version: "3.1"
nlu:
- intent: get_weather
  examples: |
    - rain in [Oslo](city) [today](date)
    - is it warm, or cold, in [Malmö](city)?
- intent: play_music
  examples: |
    - play "[Blue Café](song)" again
- intent: set_alarm
  examples: |
    - wake me at [7](time) sharp
- intent: deny
  examples: |
    - no thanks
- intent: cancel
  examples: |
    - stop it
