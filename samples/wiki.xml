<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/" xml:lang="en">
  <siteinfo>
    <sitename>Samplepedia</sitename>
  </siteinfo>
  <page>
    <title>Howdah</title>
    <ns>0</ns>
    <id>1</id>
    <revision>
      <timestamp>2024-05-01T09:30:00Z</timestamp>
      <text xml:space="preserve">A seat on an [[elephant]].
== Uses ==</text>
    </revision>
  </page>
  <page>
    <title>Talk:Howdah</title>
    <ns>1</ns>
    <id>2</id>
    <revision>
      <timestamp>2024-05-02T10:00:00Z</timestamp>
      <text xml:space="preserve">Needs a picture.</text>
    </revision>
  </page>
  <page>
    <title>Houdah</title>
    <ns>0</ns>
    <id>3</id>
    <redirect title="Howdah" />
    <revision>
      <timestamp>2024-05-03T11:15:00Z</timestamp>
      <text xml:space="preserve">#REDIRECT [[Howdah]]</text>
    </revision>
  </page>
</mediawiki>
