version: "3.1"
stories:
- story: a booking
  steps:
  - intent: book_flight
