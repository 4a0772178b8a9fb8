<?xml version="1.0" encoding="UTF-8"?>
<Invoice number="0042">
  <Date>2024-05-01</Date>
  <Buyer><Name>Tea &amp; Cake</Name><Postcode>80331</Postcode></Buyer>
  <Line><Item>cup</Item><Quantity>6</Quantity><Price>4.20</Price></Line>
</Invoice>
