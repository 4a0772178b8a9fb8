<?xml version="1.0" encoding="UTF-8"?>
<Invoice number="0041">
  <Date>2024-05-01</Date>
  <Buyer><Name>Harbour Café</Name><Postcode>01067</Postcode></Buyer>
  <Line><Item>pot</Item><Quantity>2</Quantity><Price currency="EUR">18.00</Price></Line>
  <Line><Item>cup</Item><Quantity>12</Quantity><Price currency="EUR">4.20</Price></Line>
</Invoice>
