# What xml2arrow takes from the catalog. bench/loads.py asks the same of howdah.
tables:
  - name: books
    xml_path: /catalog
    levels: []
    fields:
      - { name: id, xml_path: /catalog/book/@id, data_type: Utf8, nullable: true }
      - { name: title, xml_path: /catalog/book/title, data_type: Utf8, nullable: true }
      - { name: isbn, xml_path: /catalog/book/isbn, data_type: Utf8, nullable: true }
      - { name: price, xml_path: /catalog/book/price, data_type: Float64, nullable: true }
      - { name: city, xml_path: /catalog/book/publisher/city, data_type: Utf8, nullable: true }
