<schema name="books" version="1.6">
  <fieldType name="string" class="solr.StrField" indexed="true" stored="true"/>
  <field name="id" type="string" required="true"/>
  <field name="title" type="string"/>
  <field name="shelf" type="string"/>
  <field name="tags" type="string" multiValued="true"/>
  <uniqueKey>id</uniqueKey>
</schema>
