<schema name="books" version="1.6">
  <fieldType name="string" class="solr.StrField" indexed="true" stored="true"/>
  <field name="id" type="string" required="true"/>
  <field name="title" type="string"/>
  <field name="shelf" type="string"/>
  <field name="tags" type="string" multiValued="true"/>
  <!-- Atomic updates and child documents need the rest. -->
  <fieldType name="long" class="solr.LongPointField" docValues="true"/>
  <fieldType name="nest_path" class="solr.NestPathField"/>
  <field name="copies" type="long"/>
  <field name="_version_" type="long" indexed="false" stored="false" useDocValuesAsStored="false"/>
  <field name="_root_" type="string" stored="false"/>
  <field name="_nest_path_" type="nest_path"/>
  <field name="_nest_parent_" type="string"/>
  <uniqueKey>id</uniqueKey>
</schema>
