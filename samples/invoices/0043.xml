<?xml version="1.0" encoding="UTF-8"?>
<Invoice number="0043">
  <Date>2024-05-02</Date>
  <Buyer><Name>Harbour Café</Name><Postcode>01067</Postcode></Buyer>
  <Line><Item>tray</Item><Quantity>1</Quantity><Price currency="EUR">22.30</Price></Line>
  <Line><Item>pot</Item><Quantity>1</Quantity><Price currency="EUR">18.00</Price></Line>
  <Note>Deliver before noon</Note>
</Invoice>
