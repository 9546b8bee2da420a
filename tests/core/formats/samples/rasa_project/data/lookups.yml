version: "3.1"

nlu:
- synonym: New York
  examples: |
    - NYC
    - the big apple

- regex: booking_code
  examples: |
    - \b[A-Z]{2}(\d{4})\b
    - [0-9](a|b)

- lookup: city
  metadata:
    updated: spring
  examples: |
    - Oslo
    - Å
    - No

responses:
  utter_faq/opening_hours:
  - text: "We open at 9: come early."
